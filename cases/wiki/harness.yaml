# Flask under opentelemetry-instrument, behind nginx. Every call to wiki goes through edge, and the credit is wiki's.
servers:
  wiki:
    protocol: http
    command: >-
      ../../.programs/web/bin/opentelemetry-instrument
      ../../.programs/web/bin/flask --app ../../playgrounds/wiki/wiki.py run --port ${port}
    env: {WIKI_DB: "${sandbox}/wiki.db"}
    via: edge
    catalog:
      - GET /client
      - GET /pages/{+title}
      - PUT /pages/{+title}
      - GET /revisions/{number}
  edge:
    protocol: http
    traced: false
    command: [nginx, -p, "${sandbox}", -c, nginx.conf, -e, stderr]
    files:
      ${sandbox}/nginx.conf: |
        daemon off;
        master_process off;
        pid nginx.pid;
        events {}
        http {
          access_log off;
          client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
          server {
            listen 127.0.0.1:${port};
            client_max_body_size 100;
            location = /robots.txt { return 200 "Disallow: /revisions/\n"; }
            location /wiki/ { proxy_pass ${servers.wiki.url}/pages/; }
            location / {
              proxy_pass ${servers.wiki.url};
              proxy_set_header X-Forwarded-For $remote_addr;
            }
          }
        }
coverage:
  floors:
    - {server: wiki, percent: 100}  # edge has no spans, so a floor for all servers could not be met
