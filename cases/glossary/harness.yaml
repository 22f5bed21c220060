# A language server on pygls. The catalog is what it advertises.
servers:
  glossary:
    protocol: lsp
    command: ["${suite}/../../.programs/pygls/bin/python", "${suite}/../../playgrounds/glossary/glossary.py"]
    workspace: ../../playgrounds/glossary/notes
coverage:
  floor: 100
  waive: {workspace/didChangeWorkspaceFolders: pygls advertises it for every server}
