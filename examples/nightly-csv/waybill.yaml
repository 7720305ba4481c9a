schemas: [sale.schema.json]

receive_ports:
  shops:
    route_failed_messages: true
    locations:
      nightly:
        from: { file: { folder: in, mask: "*.csv" } }
        pipeline:
          - csv:
              type: Sale              # also picks sale.schema.json
              recoverable: true       # a bad row fails alone
              max_failures: 100       # a wrong file fails once
              decimal: ","
              date_format: dd.MM.yyyy
              promote: { Sale.Receipt: receipt }

send_ports:
  sales:
    filter: BTS.MessageType == "Sale"
    ordered: true
    pipeline:
      - csv: { columns: [receipt, date, article, quantity, amount] }
    to: { file: { folder: out, name: sales.csv, mode: append } }

  rejected_rows:
    filter: ErrorReport.MessageType == "Sale"
    ordered: true
    pipeline:
      - csv: { rejects: true, bom: true }
    to: { file: { folder: out, name: rejects.csv, mode: append } }

  # A file that fails as a whole has no message type.
  rejected_files:
    filter: ErrorReport.ReceivePortName == "shops" and not exists ErrorReport.MessageType
    to: { file: { folder: out/files, name: "%MessageID%.csv", context: true } }
