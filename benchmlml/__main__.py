from benchmlml.cli import main

main(prog_name="benchmlml")
