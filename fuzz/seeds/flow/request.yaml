name: &name f
description: *name
blocks:
  - {type: http_request, id: get, url: "https://example.com/{{ 'a' ~ [1, 2][0:1] }}"}
  - type: return
    id: end
    value: |
      {{ get.status if 1 < 2 * 3 else {"a": none} }}
