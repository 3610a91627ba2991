from cudakiln.recipe.folder import recipe_in


def test_an_rllib_experiment_is_no_recipe(tmp_path):
    (tmp_path / "ppo.yaml").write_text("env: CartPole-v0\nrun: PPO\nframework: torch\n")
    assert recipe_in(tmp_path) is None
