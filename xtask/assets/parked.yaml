properties:
  Order.Id: { type: integer }
receive_ports:
  intake:
    locations:
      web: { from: { http: { path: /in } }, pipeline: [ { lines: {} } ] }
  orders:
    locations:
      web:
        from: { http: { path: /orders } }
        pipeline:
          - json: { lines: true, recoverable: true, promote: { Order.Id: /id } }
send_ports:
  work:
    filter: BTS.ReceivePortName == "intake"
    to: { pull: {} }
  late:
    filter: BTS.ReceivePortName == "orders"
    state: unenlisted
    to: { pull: {} }
