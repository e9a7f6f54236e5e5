"""What each environment variable means, for the reference."""

READ_BY_PAWL = {
    "PAWL_CACHE_DIR": "Where Pawl keeps what can be deleted between runs. By default, the user's cache folder.",
    "PAWL_DATA_DIR": "Where explore's ledgers are kept. By default, the user's data folder.",
    "PAWL_LOCK_DIR": (
        "Where the locks on GPUs are kept; by default, `/tmp`. If runners in separate containers share GPUs, mount one "
        "folder in all of them and name it here."
    ),
    "PAWL_DOCS_URL": (
        "The web address of Pawl's `docs` folder, so that findings link to `rules.md` there. The Actions and a pip "
        "install from GitHub know their own, and `pawl setup` writes a server's."
    ),
    "PAWL_GITHUB_API_URL": (
        "GitHub's API, which for an Enterprise Server is `https://HOST/api/v3`. By default `https://api.github.com`, "
        "or in a workflow `GITHUB_API_URL`."
    ),
    "PAWL_DEBUG": "Set it to 1 to get a traceback with an error.",
}

READ_IN_WORKFLOWS = {
    "PAWL_REPOSITORY": (
        "A repository variable: the public `OWNER/REPO` that holds Pawl. Only workflows that `pawl init` wrote without "
        "a source read it."
    ),
    "PAWL_COMMIT": "A repository variable: the full id of the commit to use from `PAWL_REPOSITORY`.",
    "PAWL_PYTHON": (
        "An interpreter that has Pawl already, for a runner that reaches no package index. The Actions then install "
        "nothing, and keeping that copy current is up to you."
    ),
    "PAWL_APP_SLUG": "The App's slug, when the token of `pawl reconcile` is an App's.",
    "PAWL_RECORD_KEY": "A secret with which `pawl reconcile` signs the bot's records. `pawl setup` creates it.",
    "PAWL_ANALYSIS_SECONDS": "The time that `pawl reconcile` allows one analysis. By default, 600.",
    "PAWL_ANALYSIS_MEMORY_MB": "The memory that `pawl reconcile` allows one analysis. By default, 4096.",
    "PAWL_REQUEST": "The run that the bot dispatched, which the run workflow hands to `pawl job fetch`.",
}

GIVEN_TO_COMMANDS = {
    "PAWL_OUT": "The file to write the result to, in an empty folder.",
    "PAWL_SEED": "In a benchmark, the seed that both sides of a pair share. It is below 2³¹.",
    "PAWL_SIDE": "`base` or `head`.",
    "PAWL_PROFILE": "A folder for traces. It is set only in profiled runs.",
    "PAWL_CHECKOUT": "The root of this side's checkout.",
    "PAWL_WORK_TREE": "Your working tree, for ignored files such as data, which no checkout has.",
    "PAWL_PORT": "With a server, the port that it must listen on.",
    "PAWL_URL": "With a server, its address: `http://127.0.0.1:PORT`.",
}

# Their types and defaults are in `ServerSettings`.
SERVER_SETTINGS = {
    "PAWL_APP_ID": "The App's ID.",
    "PAWL_PRIVATE_KEY_FILE": "The path of the App's private key.",
    "PAWL_WEBHOOK_SECRET": "The App's webhook secret.",
    "PAWL_GITHUB_API_URL": "For an Enterprise Server, `https://HOST/api/v3`. Git uses the same server.",
    "PAWL_DATA_DIR": "Where the SQLite inbox, the mirrors and the caches are kept. By default, the user's data folder.",
    "PAWL_DATABASE_URL": "`postgresql://USER:PASSWORD@HOST/DATABASE`, so that several replicas share one inbox.",
    "PAWL_RECORD_KEY": (
        "Signs the bot's records; `pawl setup` writes it, and by default it is the webhook secret. **If it is unset, "
        "set it to the webhook secret before you change that**, or waivers and runs are forgotten."
    ),
    "PAWL_CONCURRENCY": "How many jobs run at once.",
    "PAWL_WORKERS": "How many processes parse code. By default the number of cores, from 2 to 8.",
    "PAWL_ANALYSIS_SECONDS": "The time for one analysis.",
    "PAWL_ANALYSIS_MEMORY_MB": (
        "The resident memory for one analysis, its child processes included. It is sampled four times a second."
    ),
    "PAWL_DISK_MB": (
        "The disk for mirrors and caches together. It is enforced once a sweep interval, so leave room for a clone."
    ),
    "PAWL_POSTS_PER_MINUTE": (
        "The most new comments, checks and dispatches for one installation. Divide it by the number of replicas."
    ),
    "PAWL_SWEEP_SECONDS": "The time between sweeps.",
    "PAWL_RETRY_SECONDS": "The pause after a job's first failure. It doubles, up to 15 minutes.",
    "PAWL_DRAIN_SECONDS": "The time that running jobs get after SIGTERM.",
    "PAWL_TAKEOVER_SECONDS": "The silence after which a replica counts as dead.",
    "PAWL_LOG_FORMAT": "`json` or `text`.",
}
