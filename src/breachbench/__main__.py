from breachbench.cli import main

main(prog_name="breachbench")
