"""The three-way ranking study of the paper's section 6.3: videos, plan, ranking page and statistics."""
