# Build from the repository's root: docker build --file bot/Dockerfile --tag pawl .
FROM python:3.13-slim AS build
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/pawl \
    && /opt/pawl/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]"

FROM python:3.13-slim
# tini reaps the children of a worker that was ended for passing a limit.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home pawl \
    && install --directory --owner pawl --mode 700 /data
COPY --from=build /opt/pawl /opt/pawl
ENV PATH=/opt/pawl/bin:$PATH PAWL_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz', timeout=8)"]
ENTRYPOINT ["tini", "--", "pawl"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
