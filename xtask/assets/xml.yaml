schemas: [Order.xsd, Sale.xsd]
receive_ports:
  intake:
    locations:
      web:
        from: { http: { path: /in } }
        pipeline:
          - xml: {}
send_ports:
  work:
    filter: Sale.Customer == "c7" and Sale.Total > 100
    to: { pull: {} }
