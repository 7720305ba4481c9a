receive_ports:
  intake:
    two_way: {}
    locations:
      web: { from: { http: { path: /in } } }
send_ports:
  work:
    filter: BTS.ReceivePortName == "intake"
    two_way: {}
