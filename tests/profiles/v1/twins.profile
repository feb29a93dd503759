{"firth_profile": 1, "functions": [
  {"name":"main","checksum":"dc249cb7e556ab42","calls":1,"edges":[[]]},
  {"name":"once","checksum":"e4228f5ccc6eb167","calls":1,"edges":[[]]},
  {"name":"step","checksum":"2732a4c30416300f","referrers":"dce682a50c4ea338","calls":2,"edges":[[]]},
  {"name":"step.1","checksum":"2732a4c30416300f","referrers":"d3af209188d2826c","calls":1,"edges":[[]]}
]}
