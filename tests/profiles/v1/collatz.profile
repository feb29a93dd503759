{"firth_profile": 1, "functions": [
  {"name":"main","checksum":"02815f9a6ecca725","calls":1,"edges":[[1],[1,110],[]]},
  {"name":"never","checksum":"2732a4c30416300f","calls":0},
  {"name":"next","checksum":"4a06eb0af493278c","calls":111,"edges":[[41,70],[],[]]}
]}
