FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
RUN python -m venv /opt/waves
COPY . /source
RUN /opt/waves/bin/pip install --no-cache-dir --constraint /source/requirements.txt "/source[airflow,hydraulics,postgres]"

FROM base
# Java is for Spark and Kafka, procps for Spark's scripts, and Pango with its fonts for the PDF.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        openjdk-17-jre-headless procps redis-server \
        libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home waves \
    && install --directory --owner waves --group waves /site/var
COPY --from=build /opt/waves /opt/waves
ENV PATH=/opt/waves/bin:$PATH LANG=C.UTF-8
USER 10001
WORKDIR /site

# Kafka is fetched now, so that the container needs no network.
ARG WAVES_MAVEN_MIRROR
RUN python -c "from streaming.servers.broker import LIBRARIES; from waves.jars import jars; jars(*LIBRARIES)"

EXPOSE 8000 8080
CMD ["waves", "up", "/site"]
