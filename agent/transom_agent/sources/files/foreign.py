"""Formats that people bring and Transom does not read, so that each can be refused by its name."""

import re
from pathlib import Path

EXPORT_DEPTH = "export its depth as 16-bit PNG, TIFF or .npy"
EXPORT_POINTS = "save it as PLY, PCD or OBJ"
NO_DEPTH = "depth needs one channel of 16 bits, as in NAME_depth.png"
UNPACK = "unpack it first"

FOREIGN = (
    # What it is, its suffixes, how it starts, and what to do.
    ("a Git LFS pointer", "", rb"version https://git-lfs", "fetch the real file with `git lfs pull`"),
    ("a web page", ".html .htm", rb"(?i)\s*<(!doctype html|html)", "download the file itself"),
    ("an OpenEXR image", ".exr", rb"v/1\x01", EXPORT_DEPTH),
    ("a MATLAB file", ".mat", rb"MATLAB \d", EXPORT_DEPTH),
    ("an HDF5 file", ".h5 .hdf5", rb"\x89HDF\r\n", EXPORT_DEPTH),
    ("a DICOM image", ".dcm", rb"(?s).{128}DICM", EXPORT_DEPTH),
    ("a Python pickle", ".pkl .pickle .pt .pth", rb"\x80[\x02-\x05][\x95c}\]]", EXPORT_DEPTH),
    ("an OpenCV storage file", "", rb"%YAML:1\.0|<\?xml[^>]*>\s*<opencv_storage", EXPORT_DEPTH),
    ("a Matroska video or an Azure Kinect recording (MKV)", ".mkv .webm", rb"\x1aE\xdf\xa3", EXPORT_DEPTH),
    ("an OpenNI recording (ONI)", ".oni", rb"NI10", EXPORT_DEPTH),
    ("a Kinect Studio recording (XEF)", ".xef .xed", rb"EVENTS1", EXPORT_DEPTH),
    ("a ZED recording (SVO)", ".svo .svo2", None, EXPORT_DEPTH),
    ("a Record3D recording", ".r3d", None, EXPORT_DEPTH),
    ("a Royale recording (RRF)", ".rrf", None, EXPORT_DEPTH),
    ("a ROS 1 bag converted to MCAP", "", rb"(?s)\x89MCAP0\r\n.{13}ros1", "use the .bag itself"),
    ("a LAS or LAZ point cloud", ".las .laz", rb"LASF", EXPORT_POINTS),
    ("an E57 point cloud", ".e57", rb"ASTM-E57", EXPORT_POINTS),
    ("an STL mesh", ".stl", rb"solid\b[^\n]*\s+facet", EXPORT_POINTS),
    ("a glTF model", ".gltf .glb", rb"glTF", EXPORT_POINTS),
    ("an OFF mesh", ".off", rb"C?N?OFF\s", EXPORT_POINTS),
    ("an FBX model", ".fbx", rb"Kaydara FBX", EXPORT_POINTS),
    ("a VRML model", ".wrl .vrml", rb"#VRML", EXPORT_POINTS),
    ("a VTK file", ".vtk .vtp", rb"# vtk DataFile", EXPORT_POINTS),
    ("a COLLADA model", ".dae", None, EXPORT_POINTS),
    ("a USD model", ".usd .usda .usdc .usdz", rb"PXR-USDC|#usda", EXPORT_POINTS),
    ("a Draco mesh", ".drc", rb"DRACO", EXPORT_POINTS),
    ("a CloudCompare file", "", rb"CCB2", EXPORT_POINTS),
    ("a NumPy archive (NPZ)", ".npz", rb"(?s)PK\x03\x04.{26}\w+\.npy", "save the array with numpy.save"),
    ("a spreadsheet", ".xlsx .xls .ods", None, "save it as CSV"),
    ("a ZIP archive", ".zip", rb"PK\x03\x04", UNPACK),
    ("a gzip file", ".gz .tgz", rb"\x1f\x8b\x08", UNPACK),
    ("a Zstandard file", ".zst .zstd", rb"\x28\xb5\x2f\xfd", UNPACK),
    (
        "a tar, 7z, RAR, bzip2 or xz archive",
        ".tar .7z .rar .bz2 .xz",
        rb"7z\xbc\xaf|Rar!|BZh\d|\xfd7zXZ",
        UNPACK,
    ),
    ("an 8-bit JPEG picture", ".jpg .jpeg", rb"\xff\xd8\xff", NO_DEPTH),
    ("a JPEG 2000 picture", ".jp2 .j2k", rb"\0\0\0\x0cjP  ", EXPORT_DEPTH),
    ("an 8-bit BMP picture", ".bmp", rb"(?s)BM.{4}\0\0\0\0", NO_DEPTH),
    ("an 8-bit GIF picture", ".gif", rb"GIF8[79]a", NO_DEPTH),
    ("an 8-bit WebP picture", ".webp", rb"(?s)RIFF.{4}WEBP", NO_DEPTH),
    ("a HEIF or AVIF picture", ".heic .heif .avif", rb"(?s).{4}ftyp(hei|mif1|avif)", EXPORT_DEPTH),
    ("an MP4, QuickTime or AVI video", ".mp4 .mov .avi", rb"(?s).{4}ftyp|RIFF.{4}AVI ", NO_DEPTH),
    ("a PDF document", ".pdf", rb"%PDF-", NO_DEPTH),
)


def foreign_format(file: Path) -> str | None:
    """What the file is and what to do about that. Many formats are ZIP inside, so the suffix counts first."""
    with file.open("rb") as opened:
        start = opened.read(256)
    by_suffix = [row for row in FOREIGN if file.suffix.lower() in row[1].split()]
    by_start = [row for row in FOREIGN if row[2] and re.match(row[2], start)]
    for name, _, _, advice in by_suffix + by_start:
        return f"is {name}, which Transom does not read; {advice}"
    return None
