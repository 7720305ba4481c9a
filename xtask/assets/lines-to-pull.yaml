receive_ports:
  intake:
    locations:
      web:
        from: { http: { path: /in } }
        pipeline:
          - lines: {}
send_ports:
  work:
    filter: BTS.ReceivePortName == "intake"
    to: { pull: {} }
