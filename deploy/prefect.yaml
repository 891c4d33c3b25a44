# The two deployments, for a work pool of type process whose workers have secondmark installed:
#   SECONDMARK_OUT=/data/out SECONDMARK_INBOX=/data/inbox prefect --no-prompt deploy --all
# Every worker of the pool must see both folders under those paths.
name: secondmark

# The flows are in the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $SECONDMARK_OUT }}"

definitions:
  work_pool: &work_pool
    name: secondmark

deployments:
  - name: analyse
    entrypoint: secondmark.flows.pipeline.analyse
    work_pool: *work_pool
    parameters:
      out: "{{ $SECONDMARK_OUT }}"
      # With these unset, each run starts Dask workers of its own.
      cluster:
        scheduler: "{{ $SECONDMARK_SCHEDULER }}"
        tls_ca_file: "{{ $SECONDMARK_TLS_CA_FILE }}"
        tls_cert: "{{ $SECONDMARK_TLS_CERT }}"
        tls_key: "{{ $SECONDMARK_TLS_KEY }}"

  - name: look
    entrypoint: secondmark.flows.inbox.look
    work_pool: *work_pool
    schedules:
      - cron: "*/10 * * * *"
        timezone: UTC
    parameters:
      inbox: "{{ $SECONDMARK_INBOX }}"
      out: "{{ $SECONDMARK_OUT }}"
