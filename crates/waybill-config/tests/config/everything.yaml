data: state
listen: 127.0.0.1:0
admin: "[::1]:0"
history: { keep: 2h, max_size: 10MB }
disk_reserve: 4096
schemas: [schemas, ./more/order.xsd]
prefixes: { Customer: "https://example.org/customer-properties" }
properties:
  Order.Total: { type: decimal }
  Order.Placed: { type: datetime }
  Order.Card: { sensitive: true }
scripts: { timeout: 250ms, memory: 8MiB }

receive_ports:
  orders:
    route_failed_messages: true
    renamed_from: purchases
    locations:
      drop:
        from: { file: { folder: in/, mask: "*.xml", settle: 0, marker: .done } }
        on_failure: suspend_non_resumable
        pipeline:
          - xml: { recoverable: true, schemas: [schemas/Order.XSD, "urn:shop.xsd#Order"] }
          - validate
      web:
        from: { http: { path: /orders, get: true } }
        max_size: 1MiB
        pipeline:
          - json: { type: 850, promote: { Order.Id: /id } }

send_ports:
  billing:
    filter: BTS.ReceivePortName == "orders"
    to: { http: { url: "http://127.0.0.1:9000/invoices", headers: { X-Order: "{Order.Id}", X-Version: 1.10 } } }
    retry: { tries: 2, delays: [1s, 7d] }
    backup: { to: { file: { folder: out, mode: append } }, retry: { delays: [] } }
    in_doubt: backup
    concurrency: 4
  archive:
    to: { command: [./archive.sh, --level, 9] }
    state: unenlisted
  workers:
    to: pull

applications:
  Bank:
    retry: { queues: [0, 4] }
    components:
      Account:
        to: { script: account.js }
        exception_class: { command: { run: [python3, failed.py], timeout: 5s } }
      Mailer:
        to: { pull: {} }
