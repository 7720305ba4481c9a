schemas: [Payment.xsd, Payments.xsd]
receive_ports:
  intake:
    locations:
      xml:
        from: { file: { folder: in-xml, mask: "*.xml", settle: 10ms } }
        pipeline:
          - xml: { promote: { Payment.Account: /Payment/Row/Account } }
      flat:
        from: { file: { folder: in-txt, mask: "*.txt", settle: 10ms } }
        pipeline:
          - flat_file: { schema: Payment.xsd, promote: { Payment.Account: /Payment/Row/Account } }
      csv:
        from: { file: { folder: in-csv, mask: "*.csv", settle: 10ms } }
        pipeline:
          - csv: { type: Payment, promote: { Payment.Account: Account } }
send_ports:
  work:
    filter: exists Payment.Account
    to: { pull: {} }
