"""Starts moto on loopback and creates a synthesised stack in it.

It prints one line of JSON that describes what was created. Then, for each event on standard input, it prints the
targets of the rules that match.
"""
import copy, io, json, logging, sys, zipfile

import boto3
import moto.stepfunctions.models
from moto.cloudformation.custom_model import CustomModel
from moto.core.common_models import CloudFormationModel
from moto.core.config import default_user_config
from moto.events.models import EventPattern
from moto.server import ThreadedMotoServer
from moto.stepfunctions.parser.models import stepfunctions_parser_backends


def skip_custom_resource(cls, resource_name, cloudformation_json, account_id, region_name, **kwargs):
    resource = cls(region_name, "", kwargs["LogicalId"], resource_name)
    resource.set_data({})
    return resource


class Recorded:
    """A resource that moto's CloudFormation lacks. It keeps its properties, with their references resolved."""

    @staticmethod
    def cloudformation_name_type():
        return "Name"

    @classmethod
    def has_cfn_attr(cls, attribute):
        return attribute == "Arn"

    @classmethod
    def create_from_cloudformation_json(cls, resource_name, resource, account_id, region_name, **kwargs):
        created = cls()
        created.properties = resource["Properties"]
        cls.all.append(created)
        return created


class DirectoryBucket(Recorded, CloudFormationModel):
    __module__ = "moto.s3express"
    all = []
    cloudformation_type = staticmethod(lambda: "AWS::S3Express::DirectoryBucket")

    @property
    def physical_resource_id(self):
        return f"shuffle--{self.properties['LocationName']}--x-s3"

    def get_cfn_attribute(self, attribute):
        return f"arn:aws:s3express:us-east-1:123456789012:bucket/{self.physical_resource_id}"


class Schedule(Recorded, CloudFormationModel):
    __module__ = "moto.scheduler"
    all = []
    cloudformation_type = staticmethod(lambda: "AWS::Scheduler::Schedule")
    physical_resource_id = "schedule"


# Machines that CloudFormation makes must execute. moto itself runs no function, since that needs Docker.
default_user_config["stepfunctions"] = {"execute_state_machine": True}
moto.stepfunctions.models.stepfunctions_backends = stepfunctions_parser_backends
moto.stepfunctions.models.StateMachine.__deepcopy__ = lambda self, memo: copy.copy(self)
CustomModel.create_from_cloudformation_json = classmethod(skip_custom_resource)
logging.disable(logging.WARNING)

server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
server.start()
endpoint = "http://127.0.0.1:%d" % server.get_host_and_port()[1]
ssm, s3, formation, lambdas, iam, events = (
    boto3.client(name, endpoint_url=endpoint) for name in ("ssm", "s3", "cloudformation", "lambda", "iam", "events")
)

stack, path = sys.argv[1:]
template = open(path).read()
assets = "cdk-hnb659fds-assets-123456789012-us-east-1"
ssm.put_parameter(Name="/cdk-bootstrap/hnb659fds/version", Value="99", Type="String")
s3.create_bucket(Bucket=assets)
s3.put_object(Bucket=assets, Key="template.json", Body=template)
# moto only needs the asset to exist. The tests run the code from the folder of the same name.
empty = io.BytesIO()
zipfile.ZipFile(empty, "w").close()
keys = {}
for resource in json.loads(template)["Resources"].values():
    properties = resource.get("Properties", {})
    if "S3Key" in properties.get("Code", {}):
        keys[properties["Handler"]] = properties["Code"]["S3Key"]
        s3.put_object(Bucket=assets, Key=properties["Code"]["S3Key"], Body=empty.getvalue())
formation.create_stack(
    StackName=stack, TemplateURL=f"https://{assets}.s3.amazonaws.com/template.json", Capabilities=["CAPABILITY_IAM"]
)


def policies(role):
    names = iam.list_role_policies(RoleName=role)["PolicyNames"]
    return [iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"] for name in names]


created = {
    "endpoint": endpoint,
    "stackId": formation.describe_stacks()["Stacks"][0]["StackId"],
    "outputs": {o["OutputKey"]: o["OutputValue"] for o in formation.describe_stacks()["Stacks"][0]["Outputs"]},
    "buckets": [bucket["Name"] for bucket in s3.list_buckets()["Buckets"] if bucket["Name"] != assets],
    "directoryBuckets": [bucket.physical_resource_id for bucket in DirectoryBucket.all],
    "schedules": [schedule.properties for schedule in Schedule.all],
    "mappings": lambdas.list_event_source_mappings()["EventSourceMappings"],
    "functions": [{**f, "Asset": keys[f["Handler"]]} for f in lambdas.list_functions()["Functions"] if f["Handler"] in keys],
    "roles": {role["Arn"]: policies(role["RoleName"]) for role in iam.list_roles()["Roles"]},
}
print(json.dumps(created, default=str), flush=True)

rules = [
    (EventPattern.load(rule["EventPattern"]), events.list_targets_by_rule(Rule=rule["Name"])["Targets"])
    for rule in events.list_rules()["Rules"]
]
for line in sys.stdin:
    matched = [target["Arn"] for pattern, targets in rules if pattern.matches_event(json.loads(line)) for target in targets]
    print(json.dumps(matched), flush=True)
