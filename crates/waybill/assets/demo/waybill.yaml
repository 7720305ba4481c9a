listen: 127.0.0.1:0    # port 0 takes a free one
admin: 127.0.0.1:0
disk_reserve: 1MiB
schemas: [schemas]

properties:
  Order.Total: { type: decimal }

receive_ports:
  orders:    # a failure here is suspended
    locations:
      web:
        from: { http: { path: /orders } }
        pipeline:
          - json: { type: Order, promote: { Order.Id: /id, Order.Country: /country, Order.Total: /total } }
  shipments:
    route_failed_messages: true
    locations:
      drop:
        from: { file: { folder: in, mask: "*.xml" } }
        pipeline:
          - xml: { recoverable: true }    # a bad document fails alone

send_ports:
  billing:
    filter: Order.Country in ["DE", "FR"]
    to: { file: { folder: out/billing, name: "%MessageID%.json" } }
  warehouse:
    filter: BTS.MessageType == "urn:demo#Parcel"
    to: { file: { folder: out/warehouse, name: "%MessageID%.xml" } }
  rejects:
    filter: ErrorReport.ErrorType == "FailedMessage"
    to: { file: { folder: out/rejects, name: "%MessageID%.xml", context: true } }
  letters:
    filter: BTS.MessageType == "Declined"
    to: { file: { folder: out/letters, name: "%MessageID%.json" } }

applications:
  Bank:
    retry: { delays: [10ms, 20ms, 40ms, 80ms, 160ms] }    # the default is 1, 2, 4, 8 and 16 minutes
    components:
      Account:
        to: { script: account.js }
        exception_class: { script: account-failed.js }
      Archive:
        to: { script: archive.js }
