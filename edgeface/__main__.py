from edgeface.cli import main

main(prog_name="edgeface")
