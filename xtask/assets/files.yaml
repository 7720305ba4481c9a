receive_ports:
  intake:
    locations:
      drop:
        from: { file: { folder: in, mask: "*.txt" } }
send_ports:
  out:
    filter: BTS.ReceivePortName == "intake"
    to: { file: { folder: out, name: "%MessageID%.txt" } }
