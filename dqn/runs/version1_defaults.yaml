# The defaults under which runs of format version 1 were made. Those runs do not say which keys
# their user chose, and this tells. Never edit it.
common: {minutes: null, device: auto, threads: null, gpu_share: 1.0, inline: false, eval.episodes: 10,
  eval.thrifty: true, checkpoint.every_minutes: 2.0, log.quiet: false, agent.method: fitted_q,
  agent.envs: 16, agent.life_loss: false, agent.exploration.kind: epsilon_greedy, agent.exploration.epsilon.start: 1.0,
  agent.exploration.temperature.start: 1.0, agent.overlap: true, agent.sampler.kind: uniform,
  agent.sampler.exponent: 0.5, agent.sampler.correction.start: 0.4, agent.sampler.correction.end: 1.0,
  agent.shift_pixels: 0, agent.offline: null, agent.target.kind: greedy, agent.target.temperature: 0.03,
  agent.target.scale: 0.9, agent.target.floor: -1.0, agent.n_steps: 1, agent.target_rate: null,
  agent.play_frozen: false, agent.fits_per_round: 0, agent.trace: 0.0, agent.anchor: 0.0, agent.reset.kind: never,
  agent.reset.every_steps: null, agent.reset.keep: 0.5, agent.network.kind: nature, agent.network.channels: [
    32, 64, 64], agent.network.dueling: false, agent.network.noisy: 0.0, agent.network.spectral: false,
  agent.network.output_gain: 1.0, agent.head.kind: scalar, agent.head.atoms: 51, agent.loss: squared,
  agent.optimizer.kind: adam, agent.optimizer.anneal_each_fit: false, agent.optimizer.eps: 1.0e-08,
  agent.optimizer.max_gradient_norm: null, agent.alpha: rescaled}
kinds:
  pixels: {steps: 50000000, eval.every_steps: 250000, log.every_steps: 2000, agent.gamma: 0.99,
    agent.frame_stack: 4, agent.exploration.epsilon.end: 0.01, agent.exploration.epsilon.decay_steps: 250000,
    agent.exploration.temperature.end: 0.01, agent.exploration.temperature.decay_steps: 250000,
    agent.replay_capacity: 1000000, agent.warmup_steps: 20000, agent.collect_steps: 128, agent.steps_per_update: 4.0,
    agent.batch_size: 32, agent.sampler.correction.decay_steps: 50000000, agent.target_every_steps: 8000,
    agent.network.hidden: [512], agent.network.norm: false, agent.network.centre: false, agent.head.limit: 10.0,
    agent.head.kappa: 1.0, agent.optimizer.rate: 0.0001, agent.optimizer.final_rate: null, agent.optimizer.decay_steps: 1000000}
  vector: {steps: 60000, eval.every_steps: 10000, log.every_steps: 1000, agent.gamma: 0.99,
    agent.frame_stack: 1, agent.exploration.epsilon.end: 0.02, agent.exploration.epsilon.decay_steps: 20000,
    agent.exploration.temperature.end: 0.01, agent.exploration.temperature.decay_steps: 20000,
    agent.replay_capacity: 100000, agent.warmup_steps: 1000, agent.collect_steps: 128, agent.steps_per_update: 8.0,
    agent.batch_size: 128, agent.sampler.correction.decay_steps: 60000, agent.target_every_steps: 256,
    agent.network.hidden: [128, 128], agent.network.norm: true, agent.network.centre: true,
    agent.head.limit: null, agent.head.kappa: 1.0, agent.optimizer.rate: 0.001, agent.optimizer.final_rate: 5.0e-05,
    agent.optimizer.decay_steps: 60000}
  finite: {steps: 200000, eval.every_steps: 5000, log.every_steps: 5000, agent.gamma: null,
    agent.frame_stack: 1, agent.exploration.epsilon.end: 0.5, agent.exploration.epsilon.decay_steps: 100000,
    agent.exploration.temperature.end: 0.3, agent.exploration.temperature.decay_steps: 100000,
    agent.replay_capacity: 200000, agent.warmup_steps: 1000, agent.collect_steps: 256, agent.steps_per_update: 32.0,
    agent.batch_size: 128, agent.sampler.correction.decay_steps: 50000, agent.target_every_steps: 256,
    agent.network.hidden: [64], agent.network.norm: false, agent.network.centre: false, agent.head.limit: null,
    agent.head.kappa: 0.01, agent.optimizer.rate: 0.003, agent.optimizer.final_rate: 5.0e-05,
    agent.optimizer.decay_steps: 180000}
recipes:
  adam:
    common: {agent.optimizer.eps: 0.00015}
    pixels: {agent.optimizer.rate: 6.25e-05}
  btr:
    common: {agent.sampler.kind: prioritized, agent.sampler.exponent: 0.2, agent.target.kind: munchausen,
      agent.network.dueling: true, agent.network.noisy: 0.5, agent.head.kind: implicit, agent.head.atoms: 8,
      agent.optimizer.eps: 1.953125e-05, agent.optimizer.max_gradient_norm: 10.0}
    pixels: {eval.every_steps: 1000000, agent.gamma: 0.997, agent.envs: 64, agent.exploration.epsilon.decay_steps: 2000000,
      agent.warmup_steps: 200000, agent.collect_steps: 64, agent.steps_per_update: 64.0, agent.batch_size: 256,
      agent.n_steps: 3, agent.target_every_steps: 32000, agent.network.kind: impala, agent.network.hidden: [
        1024], agent.network.spectral: true}
    vector: {agent.batch_size: 64, agent.n_steps: 3, agent.network.hidden: [128, 64]}
  drq:
    common: {agent.target_every_steps: 0, agent.network.dueling: true, agent.loss: huber, agent.optimizer.eps: 0.00015}
    pixels: {steps: 100000, eval.every_steps: 50000, agent.envs: 4, agent.life_loss: true, agent.exploration.epsilon.decay_steps: 5000,
      agent.replay_capacity: 100000, agent.warmup_steps: 1600, agent.collect_steps: 4, agent.steps_per_update: 1.0,
      agent.shift_pixels: 4, agent.n_steps: 10}
    vector: {agent.n_steps: 10}
  fast:
    common: {agent.network.dueling: true}
    pixels: {steps: 1000000, eval.every_steps: 100000, agent.gamma: 0.997, agent.life_loss: true,
      agent.exploration.epsilon.decay_steps: 30000, agent.replay_capacity: 500000, agent.warmup_steps: 5000,
      agent.steps_per_update: 32.0, agent.batch_size: 64, agent.sampler.kind: prioritized, agent.target.kind: advantage,
      agent.target.scale: 0.8, agent.n_steps: 3, agent.target_rate: 0.03, agent.play_frozen: true,
      agent.network.kind: pooled, agent.network.channels: [16, 32, 64], agent.network.hidden: [
        256], agent.network.norm: true, agent.network.centre: true, agent.optimizer.kind: muon,
      agent.optimizer.rate: 0.002, agent.optimizer.final_rate: 0.0003, agent.optimizer.decay_steps: 600000,
      agent.optimizer.eps: 1.0e-05}
    vector: {agent.n_steps: 5}
    finite: {agent.network.norm: true, agent.network.centre: true}
  iqn:
    common: {agent.head.kind: implicit, agent.optimizer.eps: 0.0003125}
    pixels: {agent.n_steps: 3, agent.head.atoms: 64, agent.optimizer.rate: 5.0e-05}
    vector: {agent.batch_size: 64, agent.n_steps: 3, agent.network.hidden: [128, 64], agent.head.atoms: 8}
    finite: {agent.head.atoms: 8}
  model_based:
    common: {agent.method: model_based, agent.envs: 1, agent.warmup_steps: 0, agent.collect_steps: 1000}
  munchausen:
    common: {agent.target.kind: munchausen, agent.optimizer.eps: 0.0003125}
    pixels: {agent.loss: huber, agent.optimizer.rate: 5.0e-05}
    finite: {agent.loss: huber}
  nature:
    common: {agent.loss: huber, agent.optimizer.kind: rmsprop, agent.optimizer.eps: 9.765625e-06}
    pixels: {agent.exploration.epsilon.end: 0.1, agent.exploration.epsilon.decay_steps: 1000000,
      agent.warmup_steps: 50000, agent.target_every_steps: 10000, agent.optimizer.rate: 0.00025}
    finite: {agent.optimizer.rate: 0.0003, agent.optimizer.final_rate: 1.0e-05}
  online:
    common: {agent.envs: 1, agent.replay_capacity: 1, agent.warmup_steps: 0, agent.collect_steps: 1,
      agent.overlap: false, agent.steps_per_update: 1.0, agent.batch_size: 1, agent.target_every_steps: 0}
    pixels: {steps: 1000000, agent.network.channels: [16, 32, 32], agent.network.hidden: [256],
      agent.network.norm: true, agent.network.centre: true}
    vector: {steps: 50000, agent.optimizer.rate: 0.0003, agent.optimizer.decay_steps: 50000}
    finite: {steps: 50000, agent.network.norm: true, agent.network.centre: true, agent.optimizer.rate: 0.001,
      agent.optimizer.final_rate: 1.0e-05, agent.optimizer.decay_steps: 45000}
  pqn:
    common: {agent.warmup_steps: 0, agent.overlap: false, agent.sampler.kind: shuffled, agent.target_every_steps: 0,
      agent.fits_per_round: 1, agent.trace: 0.65, agent.optimizer.kind: radam, agent.optimizer.max_gradient_norm: 20.0}
    pixels: {eval.every_steps: 1000000, log.every_steps: 20000, agent.envs: 128, agent.life_loss: true,
      agent.exploration.epsilon.end: 0.001, agent.exploration.epsilon.decay_steps: 5000000,
      agent.replay_capacity: 4096, agent.collect_steps: 4096, agent.steps_per_update: 64.0,
      agent.batch_size: 128, agent.network.norm: true, agent.optimizer.rate: 0.00025}
    vector: {steps: 200000, agent.replay_capacity: 512, agent.collect_steps: 512, agent.steps_per_update: 32.0,
      agent.optimizer.rate: 0.002, agent.optimizer.decay_steps: 180000}
    finite: {agent.replay_capacity: 512, agent.collect_steps: 512, agent.network.norm: true,
      agent.optimizer.rate: 0.002}
  rainbow:
    common: {agent.sampler.kind: prioritized, agent.network.dueling: true, agent.network.noisy: 0.1,
      agent.head.kind: categorical, agent.optimizer.eps: 0.00015625, agent.optimizer.max_gradient_norm: 10.0}
    pixels: {agent.life_loss: true, agent.exploration.epsilon.start: 0.0, agent.exploration.epsilon.end: 0.0,
      agent.n_steps: 3, agent.network.hidden: [1024], agent.optimizer.rate: 6.25e-05}
    vector: {agent.batch_size: 64, agent.n_steps: 3}
  refit:
    common: {agent.warmup_steps: 0, agent.overlap: false, agent.sampler.kind: shuffled, agent.target_every_steps: 0,
      agent.reset.kind: full, agent.optimizer.anneal_each_fit: true}
    pixels: {steps: 1000000, eval.every_steps: 100000, agent.gamma: 0.98, agent.life_loss: true,
      agent.exploration.epsilon.end: 0.05, agent.exploration.epsilon.decay_steps: 30000, agent.replay_capacity: 120000,
      agent.collect_steps: 24000, agent.steps_per_update: 8.0, agent.batch_size: 128, agent.target.kind: advantage,
      agent.target.scale: 0.7, agent.fits_per_round: 1, agent.trace: 0.85, agent.anchor: 2.0,
      agent.network.kind: pooled, agent.network.channels: [16, 32, 64], agent.network.hidden: [
        256], agent.network.norm: true, agent.network.dueling: true, agent.network.centre: true,
      agent.network.output_gain: 0.001, agent.optimizer.kind: muon, agent.optimizer.rate: 0.004,
      agent.optimizer.eps: 1.0e-05}
    vector: {steps: 48000, agent.collect_steps: 4000, agent.steps_per_update: 5.0, agent.target.kind: advantage,
      agent.target.scale: 0.5, agent.fits_per_round: 2, agent.trace: 0.9, agent.network.hidden: [
        64, 64], agent.network.dueling: true, agent.optimizer.rate: 0.02, agent.optimizer.final_rate: null}
    finite: {agent.collect_steps: 10000, agent.steps_per_update: 10.0, agent.batch_size: 256,
      agent.fits_per_round: 8, agent.optimizer.rate: 0.06, agent.optimizer.final_rate: null}
  tabular:
    common: {agent.method: q_learning, agent.envs: 1, agent.warmup_steps: 0, agent.collect_steps: 500}
