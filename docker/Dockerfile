# From the repository's root: docker build -f docker/Dockerfile -t stratafit .
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/stratafit
COPY requirements.txt /source/
RUN /opt/stratafit/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
RUN /opt/stratafit/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim-bookworm
# LightGBM needs OpenMP. A new volume takes the owner of the folder that it is mounted on.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home stratafit \
    && install -d -m 700 -o stratafit -g stratafit /state /artifacts /project
COPY --from=build /opt/stratafit /opt/stratafit
ENV PATH=/opt/stratafit/bin:$PATH STRATAFIT_HOME=/state PYTHONUNBUFFERED=1
USER 1000
WORKDIR /project
CMD ["stratafit", "--help"]
