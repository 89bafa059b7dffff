# A coordinator and three sites, on simulated data. Each site sees its own volume and the
# coordinator, and no other site.
#     docker compose --file deploy/compose.yaml up --build
#     docker compose --file deploy/compose.yaml cp coordinator:/work/out .
name: fedpc

x-after-setup: &after-setup
  image: fedpc
  pull_policy: never
  init: true
  cap_drop: [ALL]
  depends_on:
    setup: {condition: service_completed_successfully}

x-site: &site
  <<: *after-setup
  command: fedpc-site serve /site/data.csv --invitation /site/invitation --state /site/state --once
  # Ray keeps its object store in shared memory.
  shm_size: 1gb

services:
  # Stands in for the people who would bring the data and hand over the invitations.
  setup:
    build: {context: .., dockerfile: deploy/Dockerfile}
    image: fedpc
    network_mode: none
    volumes: [work:/work, site1:/sites/site1, site2:/sites/site2, site3:/sites/site3]
    command:
      - sh
      - -ec
      - |
        test -d study && exit
        fedpc simulate --out /tmp/data
        fedpc study init study --url https://coordinator:8443 --listen 0.0.0.0
        for site in site1 site2 site3; do
          mv /tmp/data/$$site.csv /sites/$$site/data.csv
          fedpc study invite study $$site --out /sites/$$site/invitation
        done

  coordinator:
    <<: *after-setup
    command: fedpc learn --study study --out out
    volumes: [work:/work]
    networks: [site1, site2, site3]

  site1: {<<: *site, volumes: [site1:/site], networks: [site1]}
  site2: {<<: *site, volumes: [site2:/site], networks: [site2]}
  site3: {<<: *site, volumes: [site3:/site], networks: [site3]}

networks:
  site1: {internal: true}
  site2: {internal: true}
  site3: {internal: true}

volumes: {work: {}, site1: {}, site2: {}, site3: {}}
