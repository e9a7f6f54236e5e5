"""Where the stand-in for `actions/upload-artifact` sends its archive. GitHub's own service for that is private."""

from tests.fake_github.routing import route


@route("PUT", "/uploads/{run_id}/{name}", "nothing", api=False)
def upload(request, run_id, name):
    (run,) = [run for repo in request.github.repositories.values() for run in repo.runs if run.id == run_id]
    run.upload(request.content, name)
    if run.measure.status != "completed":  # uploading is the job's last step
        run.start()
        run.end_measuring()
