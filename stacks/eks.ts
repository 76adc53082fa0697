import path from "node:path";
import { DataAwsCallerIdentity } from "@cdktf/provider-aws/lib/data-aws-caller-identity";
import { DataAwsIamSessionContext } from "@cdktf/provider-aws/lib/data-aws-iam-session-context";
import { EksAccessEntry } from "@cdktf/provider-aws/lib/eks-access-entry";
import { EksAccessPolicyAssociation } from "@cdktf/provider-aws/lib/eks-access-policy-association";
import { EksCluster } from "@cdktf/provider-aws/lib/eks-cluster";
import { EksNodeGroup } from "@cdktf/provider-aws/lib/eks-node-group";
import { IamOpenidConnectProvider } from "@cdktf/provider-aws/lib/iam-openid-connect-provider";
import { IamRole } from "@cdktf/provider-aws/lib/iam-role";
import { IamRolePolicyAttachment } from "@cdktf/provider-aws/lib/iam-role-policy-attachment";
import { AwsProvider } from "@cdktf/provider-aws/lib/provider";
import { Fn, TerraformOutput, TerraformStack, TerraformVariable } from "cdktf";
import { Cluster, Manifests } from "cdktf-manifests";
import type { Construct } from "constructs";

const REGION = "eu-west-1";

/** Creates an EKS cluster in existing subnets, and fills it in the same apply. */
export class EksStack extends TerraformStack {
  constructor(scope: Construct, id: string) {
    super(scope, id);
    new AwsProvider(this, "aws", { region: REGION });
    const subnetIds = new TerraformVariable(this, "subnet_ids", { type: "list(string)" }).listValue;

    const control = this.serviceRole("control", "eks.amazonaws.com", ["AmazonEKSClusterPolicy"]);
    const eks = new EksCluster(this, "eks", {
      name: "shop",
      roleArn: control.arn,
      vpcConfig: { subnetIds },
      accessConfig: { authenticationMode: "API", bootstrapClusterCreatorAdminPermissions: false },
      dependsOn: control.attachments,
    });
    const worker = this.serviceRole("worker", "ec2.amazonaws.com", [
      "AmazonEKSWorkerNodePolicy",
      "AmazonEKS_CNI_Policy",
      "AmazonEC2ContainerRegistryReadOnly",
    ]);
    const nodes = new EksNodeGroup(this, "nodes", {
      clusterName: eks.name,
      nodeRoleArn: worker.arn,
      subnetIds,
      scalingConfig: { minSize: 2, desiredSize: 2, maxSize: 4 },
      dependsOn: worker.attachments,
    });

    const cluster = Cluster.eks(this, "cluster", {
      name: eks.name,
      region: REGION,
      endpoint: eks.endpoint,
      certificateAuthority: eks.certificateAuthority.get(0).data,
      // Every set waits for these, and is destroyed before them.
      dependsOn: [this.grantAdmin(eks), nodes],
    });

    const issuer = eks.identity.get(0).oidc.get(0).issuer;
    const oidc = new IamOpenidConnectProvider(this, "oidc", { url: issuer, clientIdList: ["sts.amazonaws.com"] });

    const shop = new Manifests(this, "shop", {
      cluster,
      files: [path.join(__dirname, "k8s/shop")],
      namespace: "shop",
      createNamespace: true,
      variables: { ROLE_ARN: this.podRole(oidc, "shop", "web").arn },
    });

    const annotations = { "eks.amazonaws.com/role-arn": this.podRole(oidc, "shop", "uploads").arn };
    const uploads = new Manifests(this, "uploads", {
      cluster,
      helm: [
        {
          chart: path.join(__dirname, "charts/uploads"),
          releaseName: "uploads",
          values: { serviceAccount: { annotations } },
        },
      ],
      namespace: "shop",
      dependsOn: [shop],
    });

    // AWS gives the load balancer its name a while after the Service is made. The apply waits for it.
    const service = { apiVersion: "v1", kind: "Service", name: "uploads", namespace: "shop" };
    new TerraformOutput(this, "uploads_address", {
      value: cluster.read(service, ".status.loadBalancer.ingress[0].hostname", { dependsOn: [uploads] }),
    });

    new Manifests(this, "tuning", {
      cluster,
      patches: [
        {
          apiVersion: "apps/v1",
          kind: "Deployment",
          metadata: { name: "coredns", namespace: "kube-system" },
          spec: {
            template: { spec: { containers: [{ name: "coredns", resources: { limits: { memory: "256Mi" } } }] } },
          },
        },
      ],
    });
  }

  private serviceRole(
    id: string,
    service: string,
    policies: string[],
  ): { arn: string; attachments: IamRolePolicyAttachment[] } {
    const role = new IamRole(this, id, {
      assumeRolePolicy: trust({ Action: "sts:AssumeRole", Principal: { Service: service } }),
    });
    const attachments = policies.map(
      (policy) =>
        new IamRolePolicyAttachment(this, `${id}-${policy}`, {
          role: role.name,
          policyArn: `arn:aws:iam::aws:policy/${policy}`,
        }),
    );
    return { arn: role.arn, attachments };
  }

  /** Lets whoever runs Terraform administer the cluster. */
  private grantAdmin(eks: EksCluster): EksAccessPolicyAssociation {
    const caller = new DataAwsIamSessionContext(this, "caller", {
      arn: new DataAwsCallerIdentity(this, "identity").arn,
    });
    const entry = new EksAccessEntry(this, "deployer", { clusterName: eks.name, principalArn: caller.issuerArn });
    return new EksAccessPolicyAssociation(this, "deployer-admin", {
      clusterName: eks.name,
      principalArn: entry.principalArn,
      policyArn: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
      accessScope: { type: "cluster" },
    });
  }

  /** A role that the Pods of one ServiceAccount may assume (IRSA). Attach to it what they need. */
  private podRole(oidc: IamOpenidConnectProvider, namespace: string, serviceAccount: string): IamRole {
    const subject = `system:serviceaccount:${namespace}:${serviceAccount}`;
    return new IamRole(this, `${serviceAccount}-role`, {
      assumeRolePolicy: trust({
        Action: "sts:AssumeRoleWithWebIdentity",
        Principal: { Federated: oidc.arn },
        Condition: { StringEquals: { [`${Fn.trimprefix(oidc.url, "https://")}:sub`]: subject } },
      }),
    });
  }
}

function trust(statement: object): string {
  return JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });
}
