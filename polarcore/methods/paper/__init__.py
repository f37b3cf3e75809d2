"""The inference of Ye, Zhang and Yang (CVPR 2013), one frame at a time. docs/paper.md maps equations to functions."""
