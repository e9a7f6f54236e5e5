"""`pawl serve`."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="The port; 0 picks a free one."
)
def command(host: str, port: int) -> None:
    """Run the bot as a GitHub App server.

    It answers POST /webhook, GET /healthz and GET /metrics, and drains on SIGTERM.

    \b
    PAWL_APP_ID            the App's ID (required)
    PAWL_PRIVATE_KEY_FILE  the path of its private key (required)
    PAWL_WEBHOOK_SECRET    its webhook secret (required)
    PAWL_GITHUB_API_URL    https://HOST/api/v3, for GitHub Enterprise Server
    PAWL_DATA_DIR          where the inbox and the mirrors are kept
    PAWL_DATABASE_URL      PostgreSQL, to share the inbox between replicas

    docs/reference.md lists the other settings.
    """
    from pawlbot.bot.server.settings import load_settings
    from pawlbot.config.manual import docs_url

    settings = load_settings()
    docs_url()  # a bad one stops the start, and not every report

    import asyncio

    from pawlbot.bot.server.serve import run_serve

    asyncio.run(run_serve(settings, host, port))
