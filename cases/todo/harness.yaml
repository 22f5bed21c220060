# A command on argparse. It runs in a copy of a folder that has a list with two tasks.
servers:
  todo:
    protocol: cli
    command: [python, "${suite}/../../playgrounds/todo/todo.py"]
    workspace: ../../playgrounds/todo/home
    catalog: [add, done, list, prune]
coverage:
  floor: 100
