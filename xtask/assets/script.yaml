applications:
  Bank:
    components:
      Account:
        to: { script: account.js }
