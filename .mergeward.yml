coverage:
  timeout: 7200  # the tests take over half an hour on two cores
