# For a Prefect server of your own, with a work pool: see `prefect deploy --all` in the operations
# page. `captioning serve` does not read this file.
name: captioning

build:
  - prefect.deployments.steps.run_shell_script:
      id: workspace
      script: pwd
      stream_output: false

# Runs work in the workspace itself, where DVC's cache is. A worker must see it at the same path.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ workspace.stdout }}"

deployments:
  - name: pool
    entrypoint: flows/pipeline.py:train_analogy
    work_pool: &pool {name: captioning}
  - name: pool
    entrypoint: flows/pipeline.py:train_modules
    work_pool: *pool
  - name: pool
    entrypoint: flows/pipeline.py:reproduce
    work_pool: *pool
