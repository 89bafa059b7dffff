# Both programs, for a coordinator, a site or a Ray node. From the repository:
#     docker build --file deploy/Dockerfile --tag fedpc .
FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt /source
# The kernels serve processors like the one that builds the image. Others compile their own.
RUN fedpc compile

# A volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 fedpc \
    && install --directory --owner fedpc --mode 700 /work /state /site \
        /sites/site1 /sites/site2 /sites/site3
USER 1000

# For `ray start`: with these, Ray reports no usage and asks no cloud metadata address.
RUN echo '{}' > /home/fedpc/ray_bootstrap_config.yaml
ENV HOME=/home/fedpc RAY_USAGE_STATS_ENABLED=0 XDG_STATE_HOME=/state

WORKDIR /work
CMD ["fedpc", "--help"]
