# yaml-language-server: $schema=waybill.schema.json
# Paths are relative to this file. After a change: `waybill check`, then `waybill reload`.

listen: 127.0.0.1:8740    # messages come in here
admin: 127.0.0.1:8741     # commands talk to the broker here

properties:
  Order.Total: { type: decimal }    # so that filters compare it as a number

receive_ports:
  orders:
    # Publish what fails as an error message, for `rejects` below. With false, it is suspended.
    route_failed_messages: true
    locations:
      drop:
        from: { file: { folder: in, mask: "*.json" } }
        pipeline:
          # Check that it is JSON, and promote the values that filters may use.
          - json: { type: Order, promote: { Order.Id: /id, Order.Total: /total } }
      web:
        from: { http: { path: /orders } }
        pipeline:
          - json: { type: Order, promote: { Order.Id: /id, Order.Total: /total } }

send_ports:
  # Every port whose filter matches gets the message. One that matches none has failed.
  accepted:
    filter: BTS.MessageType == "Order" and Order.Total > 0
    to: { file: { folder: out/accepted, name: "%MessageID%.json" } }
    retry: { tries: 3, delays: [10s, 5m] }    # three tries after each delay, then it is suspended

  rejects:
    filter: ErrorReport.ErrorType == "FailedMessage"
    # NAME.context.json, beside each file, says what went wrong.
    to: { file: { folder: out/rejects, name: "%MessageID%.json", context: true } }
