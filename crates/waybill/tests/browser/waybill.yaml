listen: 127.0.0.1:0
admin: 127.0.0.1:0
disk_reserve: 1MiB
users:
  vera: { token: a-viewers-token-for-tests, role: viewer }

receive_ports:
  orders:
    locations:
      web:
        from: { http: { path: /orders } }
        pipeline:
          - json: { type: Order, promote: { Order.Id: /id, Order.Country: /country } }

send_ports:
  billing:
    filter: Order.Country in ["DE", "FR"]
    to: { http: { url: "${BILLING}" } }

applications:
  Bank:
    retry: { first_tries: 1, tries: 1, delays: [10ms, 1h] }
    components:
      Mailer:
        to: { http: { url: "${BILLING}/broken" } }

orchestrations:
  customs:
    filter: Order.Country == "CH"
    script: customs.js
