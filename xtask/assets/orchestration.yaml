receive_ports:
  intake:
    locations:
      web:
        from: { http: { path: /in } }
        pipeline:
          - lines: {}
send_ports:
  work:
    to: { pull: {} }
orchestrations:
  flow:
    filter: BTS.ReceivePortName == "intake"
    script: flow.js
