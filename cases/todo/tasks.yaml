server: todo
cases:
  - name: new tasks are saved together, and a known one not again
    private: true
    steps:
      - call: add pour sip
        spans:
          - one: {name: save}
      - file: todo.json
        json: {pour: open, sip: open}
      - call: add pour
        spans:
          - never: {name: save}

  - name: a task that is done is pruned
    private: true
    steps:
      - call: done "boil water"
      - call: ls
        expect: {result: [{title: buy tea}, {title: boil water, state: done}]}
        spans:
          - one: {cli.command: list}
          - never: {name: save}
      - call: prune
      - file: todo.json
        text: "{}"

  - name: a dry run writes nothing
    steps:
      - call: prune --dry-run
        expect: {stdout: 1 to remove}
        spans:
          - never: {name: save}

  - name: an unknown task is an error
    steps:
      - call: done fly
        expect: {exit: 1, stderr: there is no task fly}
