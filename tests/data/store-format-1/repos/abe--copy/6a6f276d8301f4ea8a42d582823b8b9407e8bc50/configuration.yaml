behaviors:
  Toy:
    hyperparameters:
      learning_rate: 0.0003
    max_steps: 4000
    summary_freq: 1000
    trainer_type: ppo
env_settings:
  seed: 2
