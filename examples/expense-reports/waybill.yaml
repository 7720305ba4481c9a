properties:
  Expense.Amount: { type: decimal }

receive_ports:
  reports:
    route_failed_messages: true
    locations:
      web:
        from: { http: { path: /reports } }
        pipeline:
          - json: { type: Report, promote: { Expense.Id: /id, Expense.Amount: /amount } }
  decisions:
    locations:
      web:
        from: { http: { path: /decisions } }
        pipeline:
          - json: { type: Decision, promote: { Expense.Id: /id } }

# These ports have no filters: only the orchestrations send to them.
send_ports:
  ledger:
    to: { file: { folder: out, name: ledger.txt, mode: append } }
  rejects:
    to: { file: { folder: out/rejects, name: "%MessageID%.json" } }

orchestrations:
  triage:
    filter: ErrorReport.ReceivePortName == "reports"
    script: triage.js
  reimburse:
    filter: exists Expense.Amount or BTS.MessageType == "Decision"
    correlate: [Expense.Id]
    script: reimburse.js
