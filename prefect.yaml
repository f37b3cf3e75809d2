# Deployments for a Prefect server of your own: see docs/scheduling.md.
#
#   prefect worker start --pool polarcore --type process     (this also creates the pool)
#   prefect deploy --all
#
# The flows are imported from the installed package, so the worker needs polarcore and no copy of this folder.
name: polarcore
pull: []

definitions:
  pool: &pool
    name: polarcore
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

deployments:
  - name: session
    entrypoint: polarcore.flows.deployed.process_session
    work_pool: *pool

  - name: inbox
    entrypoint: polarcore.flows.deployed.process_inbox
    work_pool: *pool
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    # To run it every night, fill these in:
    # parameters: {inbox: /data/inbox, out: /data/results}
    # schedules:
    #   - {cron: "0 2 * * *", timezone: Europe/Berlin}

  - name: study-videos
    entrypoint: polarcore.flows.deployed.make_study_videos
    work_pool: *pool
