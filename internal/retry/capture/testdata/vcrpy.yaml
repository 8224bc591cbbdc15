interactions:
- request:
    body: card=4242424242424242
    headers:
      Authorization:
      - Bearer 8f3a91c2d7
      Connection:
      - close
      Content-Length:
      - '21'
      Content-Type:
      - application/x-www-form-urlencoded
      Host:
      - 127.0.0.1:35325
      Idempotency-Key:
      - order_7731
      User-Agent:
      - Python-urllib/3.11
    method: POST
    uri: http://127.0.0.1:35325/charges
  response:
    body:
      string: '{"error": "busy"}'
    headers:
      Content-Length:
      - '17'
      Date:
      - Sat, 02 Jan 2027 12:34:59 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Set-Cookie:
      - session=8f3a91c2
    status:
      code: 503
      message: Service Unavailable
- request:
    body: card=4242424242424242
    headers:
      Authorization:
      - Bearer 8f3a91c2d7
      Connection:
      - close
      Content-Length:
      - '21'
      Content-Type:
      - application/x-www-form-urlencoded
      Host:
      - 127.0.0.1:35325
      Idempotency-Key:
      - order_7731
      User-Agent:
      - Python-urllib/3.11
    method: POST
    uri: http://127.0.0.1:35325/charges
  response:
    body:
      string: '{"error": "busy"}'
    headers:
      Content-Length:
      - '17'
      Date:
      - Sat, 02 Jan 2027 12:34:59 GMT
      Retry-After:
      - '2'
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Set-Cookie:
      - session=8f3a91c2
    status:
      code: 429
      message: Too Many Requests
- request:
    body: card=4242424242424242
    headers:
      Authorization:
      - Bearer 8f3a91c2d7
      Connection:
      - close
      Content-Length:
      - '21'
      Content-Type:
      - application/x-www-form-urlencoded
      Host:
      - 127.0.0.1:35325
      Idempotency-Key:
      - order_7731
      User-Agent:
      - Python-urllib/3.11
    method: POST
    uri: http://127.0.0.1:35325/charges
  response:
    body:
      string: '{"receipt": "ada@example.com"}'
    headers:
      Content-Length:
      - '30'
      Date:
      - Sat, 02 Jan 2027 12:34:59 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Set-Cookie:
      - session=8f3a91c2
    status:
      code: 200
      message: OK
version: 1
