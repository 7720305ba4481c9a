applications:
  Bank:
    # The default ladder waits 1, 2, 4, 8 and 16 minutes. This one is short enough to watch.
    retry: { delays: [1s, 2s, 4s, 8s, 16s] }
    components:
      Account:
        to: { script: account.js }
        exception_class: { script: account-failed.js }
      Mailer:
        to: { pull: {} }    # served by worker.py

send_ports:
  alerts:
    filter: Event.Type == "dead"
    to: { file: { folder: out/alerts, name: "%MessageID%.json" } }
