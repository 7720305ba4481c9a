receive_ports:
  intake:
    locations:
      web:
        from: { http: { path: /in } }
        pipeline:
          - json: { lines: true, promote: { Order.Key: /key } }
send_ports:
  work:
    filter: BTS.ReceivePortName == "intake"
    to: { pull: {} }
