name: timeout
description: The flow's schema does not list `timeout`, the released alias of `timeoutSeconds`.
blocks:
  - type: elicit_input
    id: form
    message: Go?
    requestedSchema: {type: object, properties: {go: {type: boolean}}}
    timeout: 1
  - {type: elicit_url, id: link, message: Open it, url: "https://example.com/", timeout: 1}
  - {type: http_request, id: fetch, url: "http://127.0.0.1:1/", timeout: 1}
  - {type: risk_check, id: risk, scorer: calm, warnThreshold: 50, blockThreshold: 90, timeout: 1}
  - {type: return, id: end, value: 1}
