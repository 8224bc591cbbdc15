---
http_interactions:
- request:
    method: post
    uri: https://partner.invalid/charges
    body:
      encoding: UTF-8
      string: email=ada%40example.com
    headers:
      Idempotency-Key:
      - order_7731
  response:
    status:
      code: 503
      message: Service Unavailable
    headers: {}
    body:
      encoding: ASCII-8BIT
      base64_string: |
        /w==
  recorded_at: Sat, 02 Jan 2027 10:00:00 GMT
- request:
    method: post
    uri: https://partner.invalid/charges
    headers:
      Idempotency-Key:
      - order_7731
  response:
    status:
      code: 429
      message: Too Many Requests
    headers:
      !binary "UmV0cnktQWZ0ZXI=":
      - !binary |-
        Mg==
    http_version:
  recorded_at: Sat, 02 Jan 2027 10:00:01 GMT
- request:
    method: post
    uri: https://partner.invalid/charges
    headers:
      Idempotency-Key:
      - order_7731
  response:
    status:
      code: 200
      message: OK
    headers:
  recorded_at: Sat, 02 Jan 2027 10:00:03 GMT
recorded_with: VCR 6.3.1
