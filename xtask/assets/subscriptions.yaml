properties:
  Order.Customer: { type: string }
  Order.Total: { type: decimal }
receive_ports:
  intake:
    locations:
      web:
        from: { http: { path: /in } }
        pipeline:
          - json: { lines: true, type: Order, promote: { Order.Customer: /customer, Order.Total: /total } }
send_ports:
  work:
    filter: Order.Customer == "c0" and Order.Total > 100
    to: { pull: {} }
