---
version: 2
interactions:
    - id: 0
      request:
        proto: HTTP/1.1
        proto_major: 1
        proto_minor: 1
        content_length: 21
        host: 127.0.0.1:35325
        body: card=4242424242424242
        headers:
            Authorization:
                - Bearer 8f3a91c2d7
            Idempotency-Key:
                - order_7731
        url: http://127.0.0.1:35325/charges
        method: POST
      response:
        proto: HTTP/1.0
        proto_major: 1
        proto_minor: 0
        content_length: 17
        body: '{"error": "busy"}'
        headers:
            Content-Length:
                - "17"
            Date:
                - Sat, 02 Jan 2027 12:35:01 GMT
            Server:
                - BaseHTTP/0.6 Python/3.11.7
            Set-Cookie:
                - session=8f3a91c2
        status: 503 Service Unavailable
        code: 503
        duration: 1.467005ms
    - id: 1
      request:
        proto: HTTP/1.1
        proto_major: 1
        proto_minor: 1
        content_length: 21
        host: 127.0.0.1:35325
        body: card=4242424242424242
        headers:
            Authorization:
                - Bearer 8f3a91c2d7
            Idempotency-Key:
                - order_7731
        url: http://127.0.0.1:35325/charges
        method: POST
      response:
        proto: HTTP/1.0
        proto_major: 1
        proto_minor: 0
        content_length: 17
        body: '{"error": "busy"}'
        headers:
            Content-Length:
                - "17"
            Date:
                - Sat, 02 Jan 2027 12:35:01 GMT
            Retry-After:
                - "2"
            Server:
                - BaseHTTP/0.6 Python/3.11.7
            Set-Cookie:
                - session=8f3a91c2
        status: 429 Too Many Requests
        code: 429
        duration: 986.957µs
    - id: 2
      request:
        proto: HTTP/1.1
        proto_major: 1
        proto_minor: 1
        content_length: 21
        host: 127.0.0.1:35325
        body: card=4242424242424242
        headers:
            Authorization:
                - Bearer 8f3a91c2d7
            Idempotency-Key:
                - order_7731
        url: http://127.0.0.1:35325/charges
        method: POST
      response:
        proto: HTTP/1.0
        proto_major: 1
        proto_minor: 0
        content_length: 30
        body: '{"receipt": "ada@example.com"}'
        headers:
            Content-Length:
                - "30"
            Date:
                - Sat, 02 Jan 2027 12:35:01 GMT
            Server:
                - BaseHTTP/0.6 Python/3.11.7
            Set-Cookie:
                - session=8f3a91c2
        status: 200 OK
        code: 200
        duration: 739.033µs
