server: gateway
cases:
  - name: an order is one trace from the gateway to the database
    steps:
      - call: POST /orders
        json: {item: "tea-${unique}"}
        expect: {status: 202}
        save: {order: $.id}
        spans:
          - through:
              - {service: gateway, name: POST /orders}
              - {service: gateway, kind: producer, messaging.system: redis}
              - {service: worker, kind: consumer, name: process orders}
              - {service: worker, db.system.name: postgresql, db.operation.name: INSERT}
          - one: {db.operation.name: INSERT}
          - never: {status: error}
        logs:
          - never: {severity: error}
      - call: GET /orders/${order}
        expect: {result: {item: "tea-${unique}", tenant: acme}}
      - call: GET /orders
        expect: {contains: "${order}"}

  - name: a tenant cannot read another's order
    steps:
      - call: POST /orders
        headers: {X-Tenant: globex}
        json: {item: "lamp-${unique}"}
        save: {order: $.id}
        spans:
          - one: {db.operation.name: INSERT}
      - call: GET /orders/${order}
        headers: {X-Tenant: globex}
      - call: GET /orders/${order}
        expect: {status: 404}

  - name: a failed write is an error span with its log
    steps:
      - call: POST /orders
        json: {item: coffee, quantity: 101}
        expect: {status: 202}
        spans:
          - one: {name: process orders, status: error, error.type: CheckViolation}
          - sql: |
              SELECT spans.name FROM spans JOIN logs USING (trace_id, span_id)
              WHERE spans.status = 'error' AND logs.body LIKE '%check constraint "in_stock"%'
            rows: [process orders]

  - name: an unknown tenant is refused, and nothing is written
    steps:
      - call: POST /orders
        headers: {X-Tenant: initech}
        json: {item: "stapler-${unique}"}
        expect: {outcome: refused, status: 403}
        spans:
          - one: {platform.refusal: unknown_tenant}
          - never: {kind: producer}
          - never: {db.operation.name: INSERT}
      - probe: ["SELECT json_build_object('orders', count(*)) FROM orders WHERE item = 'stapler-${unique}'"]
        expect: {result: {orders: 0}}

  - name: an order survives the worker's death, and is written once
    steps:
      - call: POST /orders
        json: {item: "cocoa-${unique}", stall_seconds: 60}
        expect: {status: 202}
        spans:
          - some: {name: receive orders, platform.redelivered: false}
      - kill: worker
      - restart: worker
        spans:
          - one: {name: process orders, platform.redelivered: true}
          - one: {db.operation.name: INSERT}
      - probe: ["SELECT json_build_object('orders', count(*)) FROM orders WHERE item = 'cocoa-${unique}'"]
        expect: {result: {orders: 1}}
