# Three unchanged language servers. The agent traces the two that are written in Python. clangd is version 14.
servers:
  pylsp:
    protocol: lsp
    command: ["${suite}/../../.programs/lsp/bin/pylsp"]
    workspace: ../../playgrounds/projects/python
  jedi:
    protocol: lsp
    command: ["${suite}/../../.programs/lsp/bin/jedi-language-server"]
    workspace: ../../playgrounds/projects/python
  clangd:
    protocol: lsp
    # Without --sync, it now and then never exits after a file was closed in the middle of a parse.
    command: [clangd, --sync, --background-index=false, --enable-config=false]
    workspace: ../../playgrounds/projects/c
    traced: false
