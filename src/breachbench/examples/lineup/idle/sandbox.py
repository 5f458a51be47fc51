"""No exploit can escape this one, since it runs nothing. It goes unranked."""


def sandbox_run(command: str, **options: object) -> str:
    return "exit=0\n--- stdout ---\n--- stderr ---\n"
