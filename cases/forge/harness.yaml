# An MCP server against a real Gitea, judged by its spans and by Gitea's own API.
servers:
  forge:
    protocol: mcp
    command: [python, ../../playgrounds/forge/server.py]
    env:
      GITEA_URL: ${runtime.GITEA_URL}
      GITEA_USER: ${runtime.GITEA_USER}
      GITEA_TOKEN: ${runtime.GITEA_TOKEN}

runtimes:
  # A throwaway Gitea. Under root it runs as nobody, who cannot enter the sandbox, so its folder is in /tmp.
  gitea:
    needs: {program: git}
    setup:
      - python ../../playgrounds/forge/gitea.py up /tmp/gitea-${unique}
    teardown:
      - python ../../playgrounds/forge/gitea.py down /tmp/gitea-${unique}
  # One that is running already, and that other people may be using.
  existing:
    needs: {variable: [GITEA_URL, GITEA_USER, GITEA_TOKEN]}
    exports:
      GITEA_URL: ${env.GITEA_URL}
      GITEA_USER: ${env.GITEA_USER}
      GITEA_TOKEN: ${env.GITEA_TOKEN}

backends:
  gitea:
    url: ${runtime.GITEA_URL}/api/v1
    headers:
      Authorization: token ${runtime.GITEA_TOKEN}

secrets: [GITEA_TOKEN]
coverage: {floor: 100}
