# Any Debian with `python` 3.11 or later and its venv module will do.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build

WORKDIR /usr/src/svmd
COPY pyproject.toml constraints.txt README.md ./
COPY migrations migrations
COPY solver solver
COPY svmd_core svmd_core
COPY service service
COPY svmd svmd
# Every dependency comes as a wheel, so neither stage needs a compiler.
RUN python -m venv /opt/svmd \
    && /opt/svmd/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt ".[otel]"


FROM ${BASE}

RUN useradd --uid 10001 --user-group --home-dir /var/lib/svmd --shell /usr/sbin/nologin svmd \
    && install --directory --owner svmd --group svmd /var/lib/svmd /var/cache/svmd
COPY --from=build /opt/svmd /opt/svmd

# On a CPU unlike the builder's and a read-only root, machine code goes to XDG_CACHE_HOME.
ENV PATH=/opt/svmd/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/svmd \
    XDG_CACHE_HOME=/tmp/cache \
    SVMD_HOST=0.0.0.0 \
    SVMD_PORT=8000 \
    SVMD_LOG_FORMAT=json

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/svmd
# As the user who runs svmd, who must be able to add machine code for a CPU unlike this one.
RUN python -c "import solver; solver.warm_up()"

EXPOSE 8000
# The start period leaves time for that compilation.
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SVMD_PORT']), timeout=4); c.request('GET', '/health/ready'); sys.exit(c.getresponse().status != 200)"]

ENTRYPOINT ["svmd"]
CMD ["serve"]
